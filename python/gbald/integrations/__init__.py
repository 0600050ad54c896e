"""gbald's strategies inside other libraries' loops: ``skactiveml``, ``modal`` and ``baal``."""
