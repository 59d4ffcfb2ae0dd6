"""A stand-in for CuPy that computes with NumPy but, like CuPy, refuses to mix its arrays with NumPy's.

It shows that block maths keeps to the device. It says nothing of real kernels or their speed.
"""

from types import SimpleNamespace

import numpy as np


def _unwrapped(value, strict=True):
    if isinstance(value, tuple | list):
        return type(value)(_unwrapped(item, strict) for item in value)
    if strict and isinstance(value, np.ndarray):
        raise TypeError("a NumPy array was mixed with a device array")
    return value.data if isinstance(value, Device) else value


def _call(function, arguments, options):
    result = function(*_unwrapped(arguments), **{name: _unwrapped(value) for name, value in options.items()})
    if isinstance(result, tuple):
        return tuple(map(Device, result))
    return Device(result) if isinstance(result, np.ndarray | np.generic) else result


class Device(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, data):
        self.data = np.asarray(data)

    def __array__(self, *arguments, **options):
        raise TypeError("a device array was read as a NumPy array")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return _call(getattr(ufunc, method), arguments, options)

    def __array_function__(self, function, types, arguments, options):
        return asarray(*arguments, **options) if function is np.asarray else _call(function, arguments, options)

    def __getattr__(self, name):
        value = getattr(self.data, name) if not name.startswith("__") else object.__getattribute__(self, name)
        if callable(value):
            return lambda *arguments, **options: _call(value, arguments, options)
        return Device(value) if isinstance(value, np.ndarray) else value

    def __len__(self):
        return len(self.data)

    def __getitem__(self, index):
        return Device(self.data[_unwrapped(index, strict=False)])

    def __setitem__(self, index, value):
        self.data[_unwrapped(index, strict=False)] = _unwrapped(value)


def asarray(values, dtype=None):
    return Device(np.asarray(_unwrapped(values, strict=False), dtype))


def asnumpy(values):
    return values.data


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *arguments, **options: _call(getattr(np, name), arguments, options)


cuda = SimpleNamespace(
    Device=lambda number: SimpleNamespace(use=lambda: None), runtime=SimpleNamespace(getDeviceCount=lambda: 1)
)
