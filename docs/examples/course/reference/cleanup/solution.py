import pandas as pd


def clean(visits):
    # Trim and title-case `city`, make `count` numeric, and drop rows whose count is not a number.
    # *** begin ***
    visits["city"] = visits["city"].str.strip().str.title()
    visits["count"] = pd.to_numeric(visits["count"], errors="coerce")
    visits = visits.dropna(subset=["count"])
    # *** end ***
    return visits
