"""Whether each framework, as installed, can use a device."""


def torch_sees(device: str) -> bool:
    import torch

    return bool(torch.cuda.is_available() if device == "cuda" else torch.mps.is_available())


def keras_sees(device: str) -> bool:
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))
