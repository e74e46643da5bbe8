"""Every request of an interaction in a window, measured inside ClickHouse.

`scope` finds which rows of `span_times` matter, `members` says which request each belongs to, and `folding`
makes them a row for each request. `table` joins these steps, and `figures` holds the queries over its rows.
They follow the rules of `tailspan_budgets.analysis`, and a test holds the two together.
"""
