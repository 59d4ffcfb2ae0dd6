"""A generated reaction screen, for trying things out."""

import numpy as np
import pandas as pd

_CATALYSTS = {"Pd": 1.0, "Ni": 0.8, "Cu": 0.55, "Fe": 0.35}


def screen() -> pd.DataFrame:
    """24,000 conditions, with a yield in percent that has a broad false peak beside the true one."""
    levels = {
        "catalyst": list(_CATALYSTS),
        "temperature": np.arange(20, 170, 5),
        "hours": np.arange(1, 21),
        "concentration": np.arange(1, 11) / 10,
    }
    table = pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(index=False)
    heat, hours, strength = table["temperature"], table["hours"], table["concentration"]
    peak = np.exp(-(((heat - 115) / 38) ** 2) - ((hours - 7) / 8) ** 2 - ((strength - 0.3) / 0.45) ** 2)
    decoy = np.exp(-(((heat - 45) / 25) ** 2) - ((hours - 16) / 8) ** 2 - ((strength - 0.8) / 0.5) ** 2)
    table["yield"] = (table["catalyst"].map(_CATALYSTS) * (94 * peak + 35 * decoy)).round(2)
    return table
