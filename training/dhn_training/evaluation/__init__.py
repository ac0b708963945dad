"""Figures, reports and calibration."""
