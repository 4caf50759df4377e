"""Ordinal heads as plain `nn.Module`s. Each owns its parameters, its loss and its decoding."""
