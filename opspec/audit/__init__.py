"""Test the test: which plainly wrong kernels would a spec pass?"""
