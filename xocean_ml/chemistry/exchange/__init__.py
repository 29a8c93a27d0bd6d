"""The workings of `flux`."""
