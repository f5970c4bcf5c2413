"""The seven factorisations of the benchmark that no maintained library offers, written from their papers."""
