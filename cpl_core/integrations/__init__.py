"""The product inside other programs: scikit-learn, a training loop of your own, and notebooks."""
