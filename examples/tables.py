"""Reading the table that a study is run on."""

import argparse

import pandas as pd
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale


def table_options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--table", help="a CSV file; without one, scikit-learn's wines, scaled")
    parser.add_argument("--labels", nargs="+", default=[], help="the columns that hold labels")
    parser.add_argument("--drop", nargs="+", default=[], help="other numeric columns that are not features")
    parser.add_argument("--jobs", type=int, default=2)
    return parser


def read_table(options):
    """Give the numeric features, with medians for missing values, and the label columns."""
    if options.table is None:
        X, y = load_wine(return_X_y=True)
        return scale(X), pd.DataFrame({"cultivar": y})
    table = pd.read_csv(options.table)
    features = table.drop(columns=options.labels + options.drop).select_dtypes(["number", "bool"]).astype(float)
    print(f"{len(table)} rows, {features.shape[1]} features")
    return features.fillna(features.median()).to_numpy(), table[options.labels]
