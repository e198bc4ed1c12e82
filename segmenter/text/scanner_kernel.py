"""Apply the default boundary rules to a text, and encode it as the model's symbols.

`scan_text` divides the text into *units*: a Han character, a run of whitespace, an alphanumeric
token, or any other grapheme cluster. A gap between units is a forced boundary, except in the few
contexts on which segmentation standards differ; the model decides those.

An *alphanumeric token* is a word, number, date, address or identifier. It consists of runs of
letters, digits and underscores, with *joiners* between them (the dots of 1.2.3, the @ of an
e-mail address) and an optional suffix (%, ++). No rule looks ahead more than a fixed distance
without consuming what it read, so scanning takes linear time.

`encode_text` converts the units to symbols, for both training and decoding. Each sentence is
padded on both sides, so that no trigram spans two sentences. An alphanumeric token becomes one
placeholder symbol:

    1 to 5   an integer of that many digits (5: five or more)
    0        any other number, date or time
    A        one or two letters
    a        any other token
"""

import cython
from cython.cimports.libc.string import memchr, strlen
from cython.cimports.segmenter.native.constants_kernel import (
    ALPHANUMERIC_CLASSES,
    CHAR_CLASS_COUNT,
    COLON,
    CONNECTOR,
    CONTROL,
    DIGIT,
    FORBIDDEN_BOUNDARY,
    FORCED_BOUNDARY,
    HAN,
    INSIDE_CLUSTER,
    INSIDE_SYMBOL,
    LOOKAHEAD,
    LOWER,
    MARK,
    NAME_DOT,
    PADDING_LENGTH,
    PICTOGRAPH,
    PREPEND,
    PUNCTUATION,
    REGIONAL,
    REPEATABLE,
    SENTENCE_PADDING,
    SPACE,
    SYLLABLE,
    SYMBOL,
    SYMBOL_BITS,
    SYMBOL_MASK,
    UNCONSTRAINED,
    UPPER,
    WHITESPACE_CLASSES,
)
from cython.cimports.segmenter.native.text_buffer_kernel import TextBuffer
from cython.cimports.segmenter.text.scanner_kernel import is_alphanumeric

# Set in the high byte of a constraint that the two character classes alone do not determine.
_AMBIGUOUS_FLAG = cython.declare(cython.const[cython.int], 0xFF00)
_AMBIGUOUS_BYTE = cython.declare(cython.const[cython.int], 0xFF)  # the high byte of that flag
_MAX_IPV6_LENGTH = cython.declare(cython.const[cython.int], 39)
_MAX_LOCAL_PART_LENGTH = cython.declare(cython.const[cython.int], 64)  # before the @; RFC 5321
# A bracket in a URL that is open for more characters than this counts as never closed.
_MAX_BRACKET_LENGTH = cython.declare(cython.const[cython.int], 256)
_MAX_PLACEHOLDER_DIGITS = cython.declare(cython.const[cython.int], 5)
# Full-width ASCII is one block, in ASCII order.
_FIRST_FULLWIDTH = cython.declare(cython.const[cython.int], 0xFF01)
_LAST_FULLWIDTH = cython.declare(cython.const[cython.int], 0xFF5E)
_FULLWIDTH_OFFSET = cython.declare(cython.const[cython.int], 0xFEE0)


def _compute_default_constraint(left_class: int, right_class: int) -> int:
    """Return the constraint between two character classes, with _AMBIGUOUS_FLAG if it may vary."""
    alphanumeric = (LOWER, UPPER, DIGIT, CONNECTOR)
    joinable = (HAN, NAME_DOT, REPEATABLE, COLON)
    within_run = {HAN: UNCONSTRAINED, SPACE: INSIDE_SYMBOL, SYLLABLE: FORBIDDEN_BOUNDARY}
    if left_class in alphanumeric and right_class in alphanumeric:
        return INSIDE_SYMBOL
    if left_class == right_class and left_class in within_run:
        return within_run[left_class]
    if left_class in alphanumeric:
        is_ambiguous = right_class in joinable or right_class == PUNCTUATION
    elif left_class in joinable:
        is_ambiguous = right_class in alphanumeric or right_class in joinable
    else:
        is_ambiguous = left_class == MARK and right_class not in (MARK, SPACE, PICTOGRAPH)
    return FORCED_BOUNDARY | _AMBIGUOUS_FLAG if is_ambiguous else FORCED_BOUNDARY


# Indexed by the classes of the characters before and after a gap.
_DEFAULT_CONSTRAINTS = cython.declare(
    cython.ushort[CHAR_CLASS_COUNT][CHAR_CLASS_COUNT],
    [
        [_compute_default_constraint(left, right) for right in range(CHAR_CLASS_COUNT)]
        for left in range(CHAR_CLASS_COUNT)
    ],
)


def scan_text(text: TextBuffer, alphabet: cython.const[cython.uint][::1]) -> cython.void:
    """Fill `text.char_classes` and `text.boundary_constraints` from `text.chars`.

    `alphabet` gives each character's class. The first pass looks up every constraint in a table,
    with no branch to mispredict. The ambiguous gaps are then resolved one unit at a time.
    """
    char_classes = cython.address(text.char_classes[0])
    constraints = cython.address(text.boundary_constraints[0])
    classes_present: cython.uint = 0
    ambiguous_count: cython.Py_ssize_t = 0
    previous_class: cython.uint = SPACE
    for i in range(text.char_count + LOOKAHEAD):
        char_class: cython.uint = alphabet[text.chars[i]] >> SYMBOL_BITS
        constraint: cython.uint = _DEFAULT_CONSTRAINTS[previous_class][char_class]
        char_classes[i], constraints[i] = char_class, constraint
        classes_present |= 1 << char_class
        ambiguous_count += constraint >> 15  # the top bit of _AMBIGUOUS_FLAG
        previous_class = char_class
    # These fit in `scratch`: a gap before a space is never ambiguous, so the padding adds none.
    ambiguous_gaps = cython.cast(cython.p_uint, text.scratch)
    _collect_ambiguous_gaps(
        constraints, text.char_count + LOOKAHEAD, ambiguous_gaps, ambiguous_count
    )
    text.has_clusters = classes_present & (1 << MARK | 1 << REGIONAL) != 0
    if text.has_clusters:
        _constrain_clusters(text)
    resolved_end: cython.Py_ssize_t = 0
    for n in range(ambiguous_count):
        if ambiguous_gaps[n] > resolved_end:
            resolved_end = _constrain_unit_before(text, ambiguous_gaps[n])
    text.boundary_constraints[0] = text.boundary_constraints[text.char_count] = FORCED_BOUNDARY
    if classes_present & (1 << PREPEND | 1 << SYLLABLE):
        for i in range(1, text.char_count):
            if _is_clustered_with_next(text, i - 1):
                text.boundary_constraints[i] = INSIDE_CLUSTER


def split_whitespace(text: TextBuffer) -> cython.void:
    """Force a boundary between adjacent whitespace characters of a scanned `text`, except CR LF."""
    for i in range(1, text.char_count):
        if text.boundary_constraints[i] == INSIDE_SYMBOL and text.char_classes[i] == SPACE:
            is_crlf: cython.bint = text.chars[i - 1] == ord("\r") and text.chars[i] == ord("\n")
            text.boundary_constraints[i] = INSIDE_SYMBOL if is_crlf else FORCED_BOUNDARY


def encode_text(text: TextBuffer, alphabet: cython.const[cython.uint][::1]) -> cython.void:
    """Fill `symbols`, `offsets` and `symbol_constraints` for the whole of a scanned `text`.

    With an `alphabet` from `build_alphabet`, the symbols are folded code points. With a score
    table's `symbol_ids`, they are that table's IDs.
    """
    encode_span(text, cython.address(alphabet[0]), 0, text.char_count, False)


def encode_span(
    text: TextBuffer,
    alphabet: cython.p_const_uint,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    skip_constrained: cython.bint,
) -> cython.void:
    """Encode characters `start` to `end` of a scanned `text`, as if they were the whole text.

    This fills `symbols`, `offsets` and `symbol_constraints` from index 0. If `skip_constrained`,
    omit the sentences that have no unconstrained gap, such as English words.
    """
    padding_symbol: cython.uint = alphabet[SENTENCE_PADDING] & SYMBOL_MASK
    char_classes = cython.address(text.char_classes[0])
    constraints = cython.address(text.boundary_constraints[0])
    symbol_count: cython.Py_ssize_t = _append_padding(text, 0, start, padding_symbol)
    i = start
    while i < end:
        if skip_constrained:
            i = _find_unconstrained_sentence(text, i, end)
        first_symbol = symbol_count
        while i < end:
            char = text.chars[i]
            # Han and punctuation alternate unpredictably, so no branch distinguishes them.
            if 1 << char_classes[i] & (ALPHANUMERIC_CLASSES | WHITESPACE_CLASSES):
                if char_classes[i] == SPACE:
                    break
                if constraints[i] < INSIDE_SYMBOL:
                    char = _get_placeholder_char(text, i)
            # Write for every character, but advance only for one that starts a symbol.
            text.symbols[symbol_count], text.offsets[symbol_count] = alphabet[char] & SYMBOL_MASK, i
            text.symbol_constraints[symbol_count] = constraint = constraints[i]
            symbol_count += constraint < INSIDE_SYMBOL
            i += 1
        if symbol_count > first_symbol:
            # This holds even inside a user word: the model never joins a symbol to the padding.
            text.symbol_constraints[first_symbol] = FORCED_BOUNDARY
            symbol_count = _append_padding(text, symbol_count, i, padding_symbol)
        i += 1
    text.symbol_constraints[symbol_count] = FORCED_BOUNDARY
    text.symbol_count = symbol_count


def find_token_end(text: TextBuffer, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Return the end index of the alphanumeric token at `start`, which is at least `start + 1`."""
    run_classes: cython.uint = ALPHANUMERIC_CLASSES | 1 << MARK
    end = start
    is_numeric: cython.bint = True  # whether every run so far has only digits
    while True:
        run_start = end
        while run_classes >> text.char_classes[end] & 1:
            is_numeric &= text.char_classes[end] == DIGIT
            end += 1
        text.scan_step_count += end - run_start + 1
        if (
            text.char_classes[end] == SPACE
            or text.char_classes[end] == HAN
            or to_halfwidth(text, end) in '()[]"=。、'
        ):
            return end  # the most common terminators, to which no rule below applies
        if run_start == start and text.chars[end] == ord(":"):
            address_end = _find_hex_address_end(text, start)
            if address_end > start or end == start:
                return max(address_end, start + 1)
        if not is_numeric and _is_url_prefix(text, start, run_start, end):
            return _find_url_end(text, end)
        if is_numeric and text.char_classes[end + 1] == DIGIT:
            joiner_length: cython.int = _is_number_joiner(text, start, run_start, end)
        else:
            joiner_length = _measure_word_joiner(text, end, is_numeric)
        if not joiner_length:
            return end + _measure_suffix(text, run_start, end)
        end += joiner_length


def to_halfwidth(text: TextBuffer, i: cython.Py_ssize_t) -> cython.Py_UCS4:
    """Return character `i` of `text`, with full-width ASCII converted to ASCII."""
    char = text.chars[i]
    return char - _FULLWIDTH_OFFSET if _FIRST_FULLWIDTH <= char <= _LAST_FULLWIDTH else char


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _collect_ambiguous_gaps(
    constraints: cython.p_ushort,
    gap_count: cython.Py_ssize_t,
    ambiguous_gaps: cython.p_uint,
    ambiguous_count: cython.Py_ssize_t,
) -> cython.void:
    """Clear each _AMBIGUOUS_FLAG in `constraints`, and store its index in `ambiguous_gaps`.

    `ambiguous_count` of the `gap_count` constraints have the flag. No other byte equals
    _AMBIGUOUS_BYTE, so `memchr` can find them.
    """
    item_size: cython.Py_ssize_t = cython.sizeof(cython.ushort)
    first_byte = cython.cast(cython.p_char, constraints)
    i: cython.Py_ssize_t = 0
    for n in range(ambiguous_count):
        match = memchr(constraints + i, _AMBIGUOUS_BYTE, item_size * (gap_count - i))
        ambiguous_gaps[n] = i = (cython.cast(cython.p_char, match) - first_byte) // item_size
        constraints[i] &= ~_AMBIGUOUS_FLAG


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _constrain_unit_before(text: TextBuffer, gap: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Constrain the gaps inside and after the unit of character `gap - 1`, and return its end."""
    start = gap - 1
    while start > 0 and text.boundary_constraints[start] >= INSIDE_SYMBOL:
        start -= 1
    text.scan_step_count += gap - start
    end = _find_unit_end(text, start)
    for i in range(start + 1, end):
        text.boundary_constraints[i] = max(text.boundary_constraints[i], INSIDE_SYMBOL)
    can_precede_han: cython.bint = text.char_classes[start] == HAN or _can_join_han(
        text, start, end
    )
    while text.boundary_constraints[end] == INSIDE_CLUSTER:
        end += 1
    is_unconstrained: cython.bint
    if text.char_classes[end] == HAN:
        is_unconstrained = can_precede_han
    elif text.char_classes[start] == HAN:
        is_unconstrained = _can_join_han(text, end, _find_unit_end(text, end))
    elif text.char_classes[start] == SYLLABLE and text.char_classes[end] == SYLLABLE:
        # Not INSIDE_SYMBOL: these scripts have few spaces, so a user word may start anywhere.
        text.boundary_constraints[end] = FORBIDDEN_BOUNDARY
        return end
    else:
        is_unconstrained = _can_continue_punctuation(text, end)
    text.boundary_constraints[end] = UNCONSTRAINED if is_unconstrained else FORCED_BOUNDARY
    return end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_unit_end(text: TextBuffer, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Return the end of the alphanumeric token at `start`, or `start + 1` if there is none."""
    if 1 << text.char_classes[start] & ALPHANUMERIC_CLASSES or text.chars[start] == ord(":"):
        return find_token_end(text, start)
    return start + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _can_join_han(
    text: TextBuffer, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Return whether the unit from `start` to `end` may form a word with a Han character.

    A plain number may (3.5万), as may one letter or two capitals (T恤, 卡拉OK), and a name's dot.
    """
    char_class = text.char_classes[start]
    if char_class == DIGIT:
        decimal_point_count = 0
        for i in range(start, end):
            if to_halfwidth(text, i) in ".·":
                decimal_point_count += 1
            elif text.char_classes[i] != DIGIT and to_halfwidth(text, i) != ",":
                return False
        return decimal_point_count <= 1
    if char_class == UPPER and end == start + 2:
        return text.char_classes[start + 1] == UPPER
    if char_class in (UPPER, LOWER):
        return end == start + 1
    return char_class == NAME_DOT


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _can_continue_punctuation(text: TextBuffer, i: cython.Py_ssize_t) -> cython.bint:
    """Return whether character `i` repeats a dash or ellipsis, or is a digit after a minus sign."""
    if i == 0 or text.boundary_constraints[i - 1] >= INSIDE_SYMBOL:
        return False
    previous_char: cython.Py_UCS4 = text.chars[i - 1]
    if text.char_classes[i] == DIGIT:
        return previous_char in "-－" and not (i > 1 and _is_quantity_end(text, i - 2))
    return text.chars[i - 1] == text.chars[i] and text.char_classes[i] == REPEATABLE


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_quantity_end(text: TextBuffer, i: cython.Py_ssize_t) -> cython.bint:
    """Return whether a hyphen after character `i` marks a range (3-5, 3%-5%), not a sign."""
    return is_alphanumeric(text, i) or to_halfwidth(text, i) in "%-年月日"


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _constrain_clusters(text: TextBuffer) -> cython.void:
    """Set INSIDE_CLUSTER before each character that extends a grapheme cluster (UAX #29).

    Afterwards, exactly those characters have the class MARK.
    """
    base_class: cython.int = SPACE  # the class of the current cluster's first character
    for i in range(text.char_count):
        char_class: cython.int = text.char_classes[i]
        if char_class == MARK and base_class in (SPACE, CONTROL):
            text.char_classes[i] = base_class = SYMBOL  # there is no cluster to extend
        elif char_class == MARK:
            text.boundary_constraints[i] = INSIDE_CLUSTER
            if text.char_classes[i - 1] == DIGIT and to_halfwidth(text, i) in "\ufe0f\u20e3":
                # The digit of a keycap emoji is not part of a number.
                text.char_classes[i - 1] = SYMBOL
                text.boundary_constraints[i - 1] = FORCED_BOUNDARY
        elif _is_emoji_continuation(text, i, base_class):
            text.char_classes[i], text.boundary_constraints[i] = MARK, INSIDE_CLUSTER
        else:
            base_class = char_class


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_emoji_continuation(
    text: TextBuffer, i: cython.Py_ssize_t, base_class: cython.int
) -> cython.bint:
    """Return whether character `i` completes a flag, or follows an emoji and a zero-width joiner.

    `base_class` is the class of the first character of the preceding grapheme cluster.
    """
    if text.char_classes[i] == PICTOGRAPH:
        return base_class == PICTOGRAPH and to_halfwidth(text, i - 1) == "\u200d"
    return text.char_classes[i] == REGIONAL and i > 0 and text.char_classes[i - 1] == REGIONAL


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_clustered_with_next(text: TextBuffer, i: cython.Py_ssize_t) -> cython.bint:
    """Return whether character `i` is a PREPEND or leading jamo that attaches to the next one."""
    if text.char_classes[i] == PREPEND:
        return text.char_classes[i + 1] not in (SPACE, CONTROL)
    if not _is_leading_jamo(text.chars[i]):
        return False
    is_hangul_syllable: cython.bint = 0xAC00 <= text.chars[i + 1] <= 0xD7A3
    return is_hangul_syllable or _is_leading_jamo(text.chars[i + 1])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_leading_jamo(char: cython.uint) -> cython.bint:
    """Return whether `char` is a Hangul initial consonant (grapheme cluster property L)."""
    return 0x1100 <= char <= 0x115F or 0xA960 <= char <= 0xA97C


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_number_joiner(
    text: TextBuffer,
    token_start: cython.Py_ssize_t,
    run_start: cython.Py_ssize_t,
    i: cython.Py_ssize_t,
) -> cython.bint:
    """Return whether character `i` joins the digits from `run_start` to the digits after it."""
    joiner = to_halfwidth(text, i)
    left_length, right_length = i - run_start, _count_digits(text, i + 1)
    previous_joiner: cython.Py_UCS4 = (
        to_halfwidth(text, run_start - 1) if run_start > token_start else " "
    )
    # Between ASCII digits, a full-width comma or colon is usually sentence punctuation.
    is_prose: cython.bint = text.chars[i] >= _FIRST_FULLWIDTH and text.chars[i - 1] < 0x80
    if joiner == ",":  # a thousands separator
        return not is_prose and left_length <= 3 and right_length == 3 and previous_joiner in " ,"
    if joiner == ":" and is_prose:  # a time of day
        return left_length <= 2 and right_length == 2
    if joiner == "-":
        # Two numbers are a range (3-5), unless they are a year and month or a telephone number.
        has_third_run: cython.bint = to_halfwidth(text, i + 1 + right_length) == "-"
        is_year_month: cython.bint = (
            left_length == 4 and right_length == 2 and to_halfwidth(text, i + 1) in "01"
        )
        has_area_code: cython.bint = left_length >= 3 and to_halfwidth(text, run_start) == "0"
        if previous_joiner == " ":
            return has_third_run or is_year_month or has_area_code
        return previous_joiner == "-"
    return joiner in ".·:∶/"


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure_word_joiner(
    text: TextBuffer, i: cython.Py_ssize_t, is_numeric: cython.bint
) -> cython.int:
    """Return the length of the joiner at index `i`, or 0 if the token does not continue.

    `is_numeric` is whether the token has only digits so far.
    """
    joiner = to_halfwidth(text, i)
    if joiner in "+%.-" and _is_in_email_local_part(text, i):
        return 1
    if joiner == ":" and to_halfwidth(text, i + 1) == ":":
        return 2 if _is_letter(text, i + 2) else 0  # std::vector
    if joiner == "." and not is_numeric and text.char_classes[i + 1] == CONNECTOR:
        return 1  # self._cache
    if not is_alphanumeric(text, i + 1):
        return 0
    if joiner == ".":
        return not is_numeric and text.chars[i] == ord(".")  # os.path, but not 1.Introduction
    if joiner in "'’":  # don't
        return _is_letter(text, i - 1) and _is_letter(text, i + 1)
    if joiner == "&":  # AT&T
        return text.char_classes[i - 1] == UPPER and text.char_classes[i + 1] == UPPER
    if joiner == ":":  # 2031-04-17T08:45, 8:30am, localhost:8080
        return (
            text.chars[i] == ord(":")
            and _count_digits(text, i + 1) >= 2
            and _is_after_digit_or_localhost(text, i)
        )
    if joiner == "+":  # 1.5e+10
        return to_halfwidth(text, i - 1) in "eE" and i > 1 and text.char_classes[i - 2] == DIGIT
    return joiner in "-‐‑@"


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_after_digit_or_localhost(text: TextBuffer, i: cython.Py_ssize_t) -> cython.bint:
    if text.char_classes[i - 1] == DIGIT:
        return True
    host_start: cython.Py_ssize_t = i - strlen(b"localhost")
    return host_start >= 0 and _has_literal(text, host_start, b"localhost")


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure_suffix(
    text: TextBuffer, run_start: cython.Py_ssize_t, run_end: cython.Py_ssize_t
) -> cython.int:
    """Return the length of the suffix after a token's last run, as in 97.5%, C++, C++17 or F#."""
    char = to_halfwidth(text, run_end)
    if text.char_classes[run_end - 1] == DIGIT:
        return char in "%‰‱﹪"
    if char == "+" and to_halfwidth(text, run_end + 1) == "+":
        return 2 + _count_digits(text, run_end + 2)
    return char == "#" and run_end == run_start + 1 and to_halfwidth(text, run_start) in "CFJcfj"


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_in_email_local_part(text: TextBuffer, index: cython.Py_ssize_t) -> cython.bint:
    """Return whether the character at `index` is before the @ of an e-mail address."""
    for i in range(index + 1, index + _MAX_LOCAL_PART_LENGTH):
        text.scan_step_count += 1
        if is_alphanumeric(text, i) or text.char_classes[i] == CONNECTOR:
            continue
        if not is_alphanumeric(text, i - 1) or to_halfwidth(text, i) not in "@+%.-":
            return False
        if to_halfwidth(text, i) == "@":
            return is_alphanumeric(text, i + 1)
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_hex_address_end(text: TextBuffer, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Return the end of the IPv6 or MAC address at `start`, or `start` if there is none."""
    end, i = start, start
    colon_count, double_colon_count = 0, 0
    while i < start + _MAX_IPV6_LENGTH:
        char: cython.Py_UCS4 = text.chars[i]
        if char == ":":
            colon_count += 1
            if i > start and text.chars[i - 1] == ord(":"):
                double_colon_count += 1
                if end > start:  # :: may end an address, but is not one by itself
                    end = i + 1
        elif char in "0123456789abcdefABCDEF":
            end = i + 1
        else:
            break
        i += 1
    text.scan_step_count += i - start
    # An address abbreviates groups with one ::, or has at least the six groups of a MAC address.
    is_address: cython.bint = double_colon_count == 1 or (
        double_colon_count == 0 and colon_count >= 5
    )
    if not is_address or is_alphanumeric(text, end):
        return start
    while text.chars[end] in (ord("."), ord("/")) and text.char_classes[end + 1] == DIGIT:
        end += 1 + _count_digits(text, end + 1)  # ::ffff:192.0.2.1, 2001:db8::/32
    return end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_url_prefix(
    text: TextBuffer,
    token_start: cython.Py_ssize_t,
    run_start: cython.Py_ssize_t,
    run_end: cython.Py_ssize_t,
) -> cython.bint:
    """Return whether the token up to `run_end` is a scheme, "www", or a host in a common domain.

    `run_start` is the start of the token's last run, which for a host is its top-level domain.
    """
    if _has_literal(text, run_end, b"://"):
        return True
    if run_end == token_start + 3 and _has_literal(text, token_start, b"www."):
        return True
    if run_start == token_start or to_halfwidth(text, run_end) not in "/:?":
        return False
    if run_end - run_start == 2:
        return _has_literal(text, run_start, b"cn") or _has_literal(text, run_start, b"io")
    return run_end - run_start == 3 and (
        _has_literal(text, run_start, b"com")
        or _has_literal(text, run_start, b"org")
        or _has_literal(text, run_start, b"net")
        or _has_literal(text, run_start, b"edu")
        or _has_literal(text, run_start, b"gov")
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_url_end(text: TextBuffer, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Return the end of a URL whose prefix ends at `start`.

    Trailing sentence punctuation and unbalanced brackets are excluded.
    """
    end, i = start, start
    bracket_depth = 0
    is_in_host: cython.bint = True
    while i - end <= _MAX_BRACKET_LENGTH:
        text.scan_step_count += 1
        char: cython.Py_UCS4 = text.chars[i]
        if char in "([":
            bracket_depth += 1
        elif char in ")]":
            bracket_depth -= 1
        if not (" " < char < "\x7f" or _is_letter(text, i) or text.char_classes[i] == MARK):
            return end
        if bracket_depth < 0 or char in '"<>`{|}\\^' or (is_in_host and char in ",;(!"):
            return end
        is_in_host &= not (char in "/?#" and i > start + 2)  # the slashes of :// do not count
        i += 1
        if bracket_depth == 0 and char not in ".,;:!?'*":
            end = i
    return end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _has_literal(
    text: TextBuffer, start: cython.Py_ssize_t, literal: cython.p_const_uchar
) -> cython.bint:
    """Return whether the lowercase ASCII `literal` occurs at index `start`, ignoring case."""
    k = 0
    while literal[k]:
        lowercase_bit: cython.uint = 0x20 if text.char_classes[start + k] == UPPER else 0
        if text.chars[start + k] | lowercase_bit != literal[k]:
            return False
        k += 1
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_digits(text: TextBuffer, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Return the number of consecutive digits from index `start`."""
    end = start
    while text.char_classes[end] == DIGIT:
        end += 1
    text.scan_step_count += end - start
    return end - start


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_letter(text: TextBuffer, i: cython.Py_ssize_t) -> cython.bint:
    return text.char_classes[i] == LOWER or text.char_classes[i] == UPPER


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_unconstrained_sentence(
    text: TextBuffer, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the start of the first sentence from `start` with an unconstrained gap, or `end`."""
    # A constraint fits in one byte, so the vectorized `memchr` can search for it.
    item_size: cython.Py_ssize_t = cython.sizeof(cython.ushort)
    first_byte = cython.cast(cython.p_char, cython.address(text.boundary_constraints[start]))
    match = cython.cast(cython.p_char, memchr(first_byte, UNCONSTRAINED, item_size * (end - start)))
    if not match:
        return end
    i: cython.Py_ssize_t = start + (match - first_byte) // item_size
    while i > start and text.char_classes[i - 1] != SPACE:
        i -= 1
    return i


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _append_padding(
    text: TextBuffer,
    symbol_count: cython.Py_ssize_t,
    char_index: cython.Py_ssize_t,
    padding_symbol: cython.uint,
) -> cython.Py_ssize_t:
    """Append padding for `char_index` after `symbol_count` symbols, and return the new count."""
    for k in range(symbol_count, symbol_count + PADDING_LENGTH):
        text.symbols[k] = padding_symbol
        text.offsets[k] = char_index
        text.symbol_constraints[k] = FORCED_BOUNDARY
    return symbol_count + PADDING_LENGTH


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _get_placeholder_char(text: TextBuffer, start: cython.Py_ssize_t) -> cython.uint:
    """Return the character that represents the alphanumeric token at `start` to the model."""
    end = start
    digit_count: cython.Py_ssize_t = 0
    letter_count: cython.Py_ssize_t = 0
    while end == start or text.boundary_constraints[end] >= INSIDE_SYMBOL:
        digit_count += text.char_classes[end] == DIGIT
        letter_count += text.char_classes[end] in (LOWER, UPPER, CONNECTOR)
        end += 1
    if letter_count:
        return ord("A") if end - start <= 2 and not digit_count else ord("a")
    is_integer: cython.bint = digit_count == end - start
    return ord("0") + (min(digit_count, _MAX_PLACEHOLDER_DIGITS) if is_integer else 0)
