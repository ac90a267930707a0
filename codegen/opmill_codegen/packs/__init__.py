"""Packs outside the checkout: building, publishing and starting them."""
