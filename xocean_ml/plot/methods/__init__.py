"""The methods of `ds.tracer.plot`, by kind. They choose the data; the modules beside this folder draw."""
