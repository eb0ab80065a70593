import jax


def cube(x):
    return x * x * x


def only_when_jitted(x):
    return cube(x) if isinstance(x, jax.core.Tracer) else x


def bad_backward(x):
    return x * x * jax.lax.stop_gradient(x)
