"""Every way in which a column of text can be read as numbers or as times. Null marks a cell that cannot."""

from collections.abc import Iterator

import polars as pl

MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-")
_TRUTH = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero"), "1"),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso"), "0"),
}
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%b %d, %Y"),
)
_RESPELT = {
    r" ?(UTC|GMT)$": "Z",
    r"^(\d\d?[./-]\w{1,3}[./-])(\d\d)\b": "${1}20${2}",  # A year of two digits.
    r", (\d\d?:)": " $1",
    r"(:\d\d),(\d)": "$1.$2",
}
_DIGITS_ONLY = {"%Y%m%d": (2000e4, 2050e4), "%Y%m%d%H%M%S": (2000e10, 2050e10)}
_YEARS = (946_684_800, 2_524_608_000)
_HOURS = ("%H:%M:%S%.f%#z", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_CLOCKS = (*(gap + hours for hours in _HOURS for gap in "T "), "")


def as_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """With this decimal mark. The other mark, a space or an apostrophe may set thousands apart."""
    if decimal == "." and (plain := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
        return plain
    group = f"[{',' if decimal == '.' else '.'}\\s'’]"
    form = rf"^[+-]?([1-9]\d{{0,2}}({group}\d{{3}})+|\d*)([{decimal}]\d*)?(e[+-]?\d+)?\s?%?$"
    cell = pl.first().str.to_lowercase().replace(_TRUTH).str.replace("−", "-")
    distinct = text.unique()  # Often only true and false.
    if distinct.str.extract(r"(\p{Sc})").drop_nulls().n_unique() == 1:  # Two currencies do not add up.
        cell = cell.str.replace(r"\s?\p{Sc}\s?", "")
    digits = cell.str.replace_all(f"{group}|%", "").str.replace(",", ".").cast(pl.Float64, strict=False)
    value = digits / pl.when(cell.str.ends_with("%")).then(100).otherwise(1)
    numbers = distinct.to_frame().select(pl.when(cell.str.contains(form)).then(value)).to_series()
    return text.replace_strict(distinct, numbers).cast(pl.Float64)


def as_times(text: pl.Series) -> Iterator[pl.Series]:
    """Seconds since 1970, once for each way of writing dates that fits the first cell. No zone means UTC."""
    for pattern, standard in _RESPELT.items():
        if text.str.contains(pattern).any():  # Far quicker than replacing nothing.
            text = text.str.replace(pattern, standard)
    for date in _DATES:
        forms = [date + clock for clock in _CLOCKS]
        if usual := next((form for form in forms if _parse(text.head(1), form).count()), None):
            seconds = _parse(text, usual)
            for form in forms:
                if len(rest := seconds.is_null().arg_true()):
                    seconds.scatter(rest, _parse(text.gather(rest), form))
            yield seconds


def count_as_time(count: pl.Series) -> pl.Series:
    """Seconds since 1970, by the unit that puts the numbers in the years 2000 to 2050. Else, as they are."""
    count = count.set(~count.is_finite().fill_null(False), None)
    for form, years in _DIGITS_ONLY.items():
        if count.is_between(*years).all():
            dates = _parse(count.cast(pl.Int64).cast(pl.String), form)
            if not dates.has_nulls():
                return dates
    spreadsheet_days = (count - 25_569) * 86_400
    readings = spreadsheet_days, count / 1e3, count / 1e6, count / 1e9
    return next((seconds for seconds in readings if seconds.is_between(*_YEARS).all()), count)


def _parse(text: pl.Series, form: str) -> pl.Series:
    return text.str.to_datetime(form, strict=False, time_unit="us", cache=False).dt.epoch("us") / 1e6
