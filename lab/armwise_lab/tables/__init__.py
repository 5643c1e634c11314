"""Users' files as tables of text. Start at `table.py`; `csv_file.py` and `json_lines.py` each make one."""
