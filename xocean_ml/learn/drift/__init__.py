"""The predictor "year": a long-term term beside the model of the field."""
