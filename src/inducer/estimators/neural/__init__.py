"""The perceptron and multilayer networks."""
