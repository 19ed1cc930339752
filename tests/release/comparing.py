"""What it means for today's to keep what a release had. Each function yields a line for each breach."""


def lost(old, new, at=""):
    """Today's may have more fields, but must have each of the release's, with the same value."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from lost(value, new[key], f"{at}/{key}") if key in new else [f"{at}/{key} is gone"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from lost(*pair, f"{at}/{index}")
    elif old != new:
        yield f"{at} was {old!r} and is {new!r}"


def broken_calls(old, new, at=""):
    """As `lost`, but a parameter may become optional, and one that is added must be."""
    for key, value in old.items():
        if key not in new:
            yield f"{at}/{key} is gone"
        elif isinstance(value, dict):
            yield from broken_calls(value, new[key], f"{at}/{key}")
        elif value != new[key] and (key, value) != ("required", True):
            yield f"{at}/{key} was {value!r} and is {new[key]!r}"
    if at.endswith("/parameters"):
        yield from (f"{at}/{key} is new and required" for key in new.keys() - old if new[key].get("required"))


class Schemas:
    """Compares JSON schemas, each of which may refer to others in its own document."""

    def __init__(self, old_document=None, new_document=None):
        self._documents = old_document, new_document

    def arguments(self, old, new, at):
        """All that the release took must still be taken."""
        return self._compare(old, new, at, taken=True)

    def results(self, old, new, at):
        """All that the release gave must still be given. `test_client.py` looks for new values."""
        return self._compare(old, new, at, taken=False)

    def _compare(self, old, new, at, taken):
        olds, news = map(_alternatives, (old, new), self._documents)
        # Each shape that one side may send needs a shape on the other side that fits it.
        for shape in olds if taken else news:
            pairs = [(shape, other) if taken else (other, shape) for other in (news if taken else olds)]
            yield from min((list(self._compare_shapes(*pair, at, taken)) for pair in pairs), key=len)

    def _compare_shapes(self, old, new, at, taken):
        sender, reader = (old, new) if taken else (new, old)
        if _type(reader) not in (None, _type(sender)):
            yield f"{at} was of type {_type(old)} and is of type {_type(new)}"
        for name, field in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self._compare(field, new["properties"][name], f"{at}.{name}", taken)
            else:
                yield f"{at}.{name} is gone"
        for name in set(reader.get("required", [])) - set(sender.get("required", [])):
            if taken or "default" not in new.get("properties", {}).get(name, {}):
                yield f"{at}.{name} is now {'required' if taken else 'optional'}"
        if "items" in old:
            yield from self._compare(old["items"], new.get("items", {}), f"{at}[]", taken)
        if "enum" in new and (missing := set(old.get("enum", ["any value"] * taken)) - set(new["enum"])):
            yield f"{at} can no longer be {missing}"
        for bound, stricter in _BOUNDS.items() if taken else ():
            if bound in new and (bound not in old or stricter(old[bound], new[bound]) != old[bound]):
                yield f"{at} has a stricter {bound}"


_BOUNDS = {
    "minimum": max,
    "minLength": max,
    "minItems": max,
    "maximum": min,
    "maxLength": min,
    "maxItems": min,
}


def _type(schema):
    return schema.get("type", "string" if "enum" in schema else None)


def _alternatives(schema, document):
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        return _alternatives(target, document)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [shape for choice in choices for shape in _alternatives(choice, document)]
    return [schema]
