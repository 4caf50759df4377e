"""Why a sample got its grade, by Captum: one file for each kind of input.

Every method here hides parts of the input and asks the model again. That needs no gradient, so it treats all
methods and backbones alike.
"""
