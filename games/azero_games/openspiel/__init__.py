"""What OpenSpiel's other games get wrong or leave out: a shape, a feature, a return or a limit.

A mended observation is version 2 of the `generic` encoder. Version 1 stays for stored models.
"""
