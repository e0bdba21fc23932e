"""Strangers whose habits are drawn at random."""
