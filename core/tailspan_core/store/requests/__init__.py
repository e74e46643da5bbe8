"""Every request of an interaction in a window, measured inside ClickHouse.

`scope` finds which rows of `span_times` matter, `members` says which request each belongs to, `table` folds
them into a row for each request, and `figures` holds the queries over those rows. They follow the rules of
`tailspan_budgets.analysis`, and a test holds the two together.
"""
