"""Our simulation of the fiber composites of the paper's section 5. It is not the authors' data."""
