"""What every rule stands on: transactions, the roster, tokens and presence."""
