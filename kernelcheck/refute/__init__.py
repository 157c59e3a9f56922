"""The search for witnesses. It may guess freely: only `core.witness` can certify one."""
