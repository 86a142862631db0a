"""Neural networks: one training recipe, carried out by Keras or by Torch."""
