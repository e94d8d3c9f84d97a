"""A stand-in for Huawei's package."""
