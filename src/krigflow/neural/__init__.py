"""Networks, their training loop and the choice of device, for everything that uses TensorFlow."""
