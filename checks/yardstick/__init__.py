"""`auto` on many public tables, beside recorded figures of CatBoost and AutoGluon."""
