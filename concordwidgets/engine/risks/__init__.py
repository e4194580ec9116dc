"""How well predicted risks agree with what was observed, and what they are worth to a decision."""
