"""Logs in and out. Every source becomes a `Log`, and every export is written from one."""
