"""A key that equal expressions share: their values at two fixed, arbitrary points.

Arithmetic is on exact fractions. Roots and logarithms are taken to 60 digits and compared to 40.
Any other function is opaque: it equals only itself on an equal argument, which can split equal
expressions but never merges unequal ones. Every step is bounded, so no input takes long.
"""

import hashlib
import math
import re
from collections.abc import Hashable
from decimal import Context, Decimal
from fractions import Fraction

from scwrap._answers.reading import Rounded

_MAX_TOKENS = 400
_MAX_DEPTH = 30
_MAX_BITS = 14_000
_WORKING = Context(prec=60, Emax=2000, Emin=-2000)
_COMPARING = Context(prec=40)
_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")
_E = Fraction(_WORKING.exp(1))

_FUNCTIONS = r"sqrt|exp|ln|log|abs|(?:arc|a)?(?:sin|cos|tan|cot|sec|csc)h?"
_GREEK = "alpha|beta|gamma|delta|epsilon|theta|lambda|mu|nu|rho|sigma|tau|phi|omega|hbar|infty"
_INDEX = r"(?:_\w|_\{\w++\})?"
_TOKEN = re.compile(
    rf"\d++(?:\.\d++)?(?:e[-+]?\d{{1,3}}\b)?|\.\d++|\*\*|\\pi|\\(?:{_GREEK}){_INDEX}"
    rf"|\\?(?:{_FUNCTIONS}|pi)(?![a-zA-Z])|\\(?:d?dot|hat|bar|vec)\{{[a-zA-Z]\}}{_INDEX}"
    rf"|\\[a-zA-Z]++|[a-zA-Z]++{_INDEX}|\S"
)
_SPELLINGS = {"**": "^", "×": "*", "·": "*", "⋅": "*", "times": "*", "cdot": "*", "÷": "/"}
_SPELLINGS |= {"div": "/", "π": "pi", "√": "sqrt", "∞": "infty", "θ": "theta", "dbinom": "binom"}
_FUNCTION = re.compile(_FUNCTIONS)
_NAME = re.compile(rf"{_FUNCTIONS}|{_GREEK}|pi")
_VARIABLE = re.compile(rf"(?:[a-zA-Zα-ω]|{_GREEK}|(?:d?dot|hat|bar|vec)[a-zA-Z])(?:_\w+)?")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
# Digits that are not arithmetic: 10-15, 555-1234, 1/2/2030, 0101, B12, 3x4.
_NOT_ARITHMETIC = re.compile(
    r"^\d[\d.]*+(?: ?- ?[\d.]++)++$|^\d++/\d++/\d++$|^0\d++$"
    r"|(?<![\\a-zA-Z\d])\d*+[a-df-zA-Z]{1,2}\d"
)


def fingerprint(text: str) -> Hashable | None:
    """The expression's key, or None if it is not one. A rational's key is its Fraction."""
    if _NOT_ARITHMETIC.search(text):
        return None
    try:
        tokens = _tokens(text)
        first = _Evaluation(tokens, sign=1)
        key = first.key()
    except (ArithmeticError, ValueError):
        return None
    if not first.has_variables:
        return key
    try:
        return key, _Evaluation(tokens, sign=-1).key()
    except (ArithmeticError, ValueError):
        return key, None


def _tokens(text: str) -> list[str]:
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        name = re.sub(r"[\\{}]", "", token) if len(token) > 1 else token
        letters, mark, index = name.partition("_")
        if token[0].isalpha() and token.isascii() and not _NAME.fullmatch(letters):
            if len(letters) > 2:
                raise ValueError("a word, which is not the product of its letters")
            tokens += [*letters[:-1], letters[-1] + mark + index]
        else:
            tokens.append(_SPELLINGS.get(name, name))
    if len(tokens) > _MAX_TOKENS:
        raise OverflowError
    return tokens


def _arbitrary(name: str) -> Fraction:
    """A number between 1 and 2 that depends only on `name`."""
    digest = hashlib.blake2b(name.encode(), digest_size=8).digest()
    return 1 + Fraction(int.from_bytes(digest), 2**64)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _bounded(number: Fraction) -> Fraction:
    if _bits(number) > _MAX_BITS:
        raise OverflowError
    return number


def _decimal(number: Fraction, context: Context = _WORKING) -> Decimal:
    return context.divide(number.numerator, number.denominator)


class _Evaluation:
    """A recursive-descent parser that computes as it goes, with variables of one sign."""

    def __init__(self, tokens: list[str], sign: int) -> None:
        self.has_variables = False
        self._rest = tokens[::-1]
        self._sign = sign
        self._depth = 0
        self._rounded = False

    def key(self) -> Hashable:
        value = self._sum()
        if self._rest:
            raise ValueError("more than an expression")
        if not self._rounded:
            return value
        near, simple = _decimal(value, _COMPARING), value.limit_denominator(10**6)
        is_rational = abs(value) < 10**20 and _decimal(simple, _COMPARING) == near
        return simple if is_rational else Rounded(Fraction(near))

    def _peek(self) -> str:
        return self._rest[-1] if self._rest else ""

    def _take(self, *tokens: str) -> str:
        return self._rest.pop() if self._peek() in tokens else ""

    def _sum(self) -> Fraction:
        total = self._product()
        while sign := self._take("+", "-"):
            term = self._product()
            small, large = sorted((abs(total), abs(term)))
            if self._rounded and small and large > small * 10**30:
                raise OverflowError("rounding would lose the smaller term")
            total = _bounded(total + term if sign == "+" else total - term)
        return total

    def _product(self) -> Fraction:
        value = self._signed()
        while True:
            if operator := self._take("*", "/"):
                factor = self._signed()
                value = value * factor if operator == "*" else value / factor
            elif self._peek() in _CLOSERS or self._peek()[:1].isalpha():
                value *= self._power()
            else:
                return value
            _bounded(value)

    def _signed(self) -> Fraction:
        sign = 1
        while token := self._take("+", "-"):
            sign = -sign if token == "-" else sign
        return sign * self._power()

    def _power(self) -> Fraction:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise OverflowError
        value = self._atom()
        if self._take("!"):
            whole = value.denominator == 1 and 0 <= value <= 1000
            value = Fraction(math.factorial(int(value))) if whole else self._opaque("!", value)
        if self._take("^"):
            value = self._raise(value, self._signed())
        self._depth -= 1
        return value

    def _atom(self) -> Fraction:
        if not self._rest:
            raise ValueError("an operand is missing")
        token = self._rest.pop()
        if token in _CLOSERS or token == "|":
            value = self._sum()
            if not self._take(_CLOSERS.get(token, "|")):
                raise ValueError("a bracket is left open")
            return self._opaque("abs", value) if token == "|" else value
        if token[-1].isdecimal() and not token[0].isalpha():
            return _bounded(Fraction(token))
        if token == "frac":
            return self._argument() / self._argument()
        if token == "binom":
            n, k = self._argument(), self._argument()
            whole = n.denominator == k.denominator == 1 and 0 <= k <= n <= 1000
            return Fraction(math.comb(int(n), int(k))) if whole else self._opaque("binom", n, k)
        if token in ("pi", "e"):
            self._rounded = True
            return _PI if token == "pi" else _E
        if _FUNCTION.fullmatch(token):
            return self._call(token)
        if not _VARIABLE.fullmatch(token):
            raise ValueError("not algebra")
        if token in "fgh" and self._peek() == "(":
            return self._opaque(token, self._power())
        self.has_variables = True
        return _arbitrary(token) if self._sign > 0 else -7 * _arbitrary(f"-{token}")

    def _argument(self) -> Fraction:
        """One argument of a LaTeX command: a group, or one character, as in \\frac12."""
        token = self._peek()
        if token.isdecimal():
            self._rest[-1:] = [token[1:]] if token[1:] else []
            return Fraction(token[0])
        if token not in _CLOSERS and not _VARIABLE.fullmatch(token) and token != "pi":
            raise ValueError("an argument is missing")
        return self._nested()

    def _nested(self) -> Fraction:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise OverflowError
        value = self._atom()
        self._depth -= 1
        return value

    def _call(self, name: str) -> Fraction:
        if name == "sqrt":
            degree = self._nested() if self._peek() == "[" else Fraction(2)
            return self._raise(self._nested(), 1 / degree)
        base = self._argument() if name == "log" and self._take("_") else None
        power = self._argument() if self._take("^") else Fraction(1)
        if power < 0:
            raise ValueError("an inverse function, not a reciprocal")
        if self._peek() in _CLOSERS:
            argument = self._nested()
        else:
            argument = self._power()
            while _VARIABLE.fullmatch(self._peek()) or self._peek() == "pi":  # sin 2x
                argument = _bounded(argument * self._power())
        if name in ("exp", "sinh", "cosh"):
            self._rounded = True
            value = self._raise(_E, argument)
            if name != "exp":
                value = (value + 1 / value) / 2 if name == "cosh" else (value - 1 / value) / 2
        elif name in ("ln", "log") and argument > 0:
            # An unmarked logarithm has some base, but which is not known.
            unit = Fraction(1) if name == "ln" else self._ln(base or _arbitrary("log"))
            value = self._ln(argument) / unit
        else:
            value = self._opaque(name, argument, base or Fraction(0))
        return self._raise(value, power)

    def _raise(self, base: Fraction, exponent: Fraction) -> Fraction:
        if exponent.denominator == 1:
            if _bits(base) * abs(exponent) > _MAX_BITS:
                raise OverflowError
            return base ** int(exponent)
        self._rounded = True
        if exponent == Fraction(1, 2):
            return Fraction(_WORKING.sqrt(_decimal(base)))
        result = _WORKING.power(_decimal(base), _decimal(exponent))
        if base and not result.is_normal(_WORKING):
            raise OverflowError("too small to tell from zero")
        return Fraction(result)

    def _ln(self, number: Fraction) -> Fraction:
        self._rounded = True
        return Fraction(_WORKING.ln(_decimal(number)))

    def _opaque(self, name: str, *arguments: Fraction) -> Fraction:
        self._rounded = True
        near = (a if a.denominator == 1 else Fraction(_decimal(a, _COMPARING)) for a in arguments)
        return _arbitrary(name + "".join(f" {a.numerator:x}/{a.denominator:x}" for a in near))
