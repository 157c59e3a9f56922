"""The search for a proof. It may guess freely: only `core` can make a theorem."""
