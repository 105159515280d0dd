import pandas as pd


def alerts_on(model, rows):
    """As last revised, once all the rows are in."""
    model.observe(pd.DataFrame(rows))
    model.finish_warmup()
    return model.alerts()
