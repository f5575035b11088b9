"""The bundled apps."""
