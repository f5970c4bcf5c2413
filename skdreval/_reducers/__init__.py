"""The catalogue of reduction methods, and the transformer that runs any of them."""
