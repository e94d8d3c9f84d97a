"""Writes TFLite files of one operator, since TensorFlow is too large for the usual suite."""

import flatbuffers
import numpy as np

TYPES = {"f32": 0, "u8": 3, "i8": 9}
LOGISTIC, CUSTOM = 14, 32


def one_operator(path, operator, shape, kind="f32", scales=()):
    """`operator` is a built-in's number or a custom one's name. `scales` has a (scale, zero point)
    for the input and for the output, which are both of this shape and kind."""
    out = flatbuffers.Builder()

    def table(**fields):
        """Each is named by its type and its slot in the schema, as in `Int32_3` or `to_0`."""
        out.StartObject(6)
        for name, value in fields.items():
            form, slot = name.replace("to", "UOffsetTRelative").split("_")
            getattr(out, f"Prepend{form}Slot")(int(slot), value, 0)
        return out.EndObject()

    def several(*tables):
        out.StartVector(4, len(tables), 4)
        for each in tables[::-1]:
            out.PrependUOffsetTRelative(each)
        return out.EndVector()

    def numbers(values, dtype="i4"):
        return out.CreateNumpyVector(np.array(values, dtype, ndmin=1))

    def tensor(name, scale=None, zero=None):
        more = {"to_4": table(to_2=numbers(scale, "f4"), to_3=numbers(zero, "i8"))} if scale else {}
        return table(to_0=numbers(shape), Int8_1=TYPES[kind], to_3=out.CreateString(name), **more)

    pairs = zip(("picture", "answer"), scales or ((), ()), strict=True)
    graph = table(
        to_0=several(*(tensor(name, *scale) for name, scale in pairs)),
        to_1=numbers(0),
        to_2=numbers(1),
        to_3=several(table(to_1=numbers(0), to_2=numbers(1))),
    )
    if isinstance(operator, str):
        code = table(Int8_0=CUSTOM, to_1=out.CreateString(operator), Int32_3=CUSTOM)
    else:
        code = table(Int8_0=operator, Int32_3=operator)
    whole = table(Uint32_0=3, to_1=several(code), to_2=several(graph), to_4=several(table()))
    out.Finish(whole, b"TFL3")
    path.write_bytes(out.Output())
    return path
