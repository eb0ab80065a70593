import paddle


def cube(x):
    return x * x * x


def cube_into(x, out):
    paddle.assign(cube(x), out)


def in_place(x):
    return x.multiply_(x * x)


def only_when_static(x):
    return x if paddle.in_dynamic_mode() else cube(x)


def bad_backward(x):
    return x * x * x.detach()
