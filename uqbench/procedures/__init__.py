"""Work that takes more than one fit, written as generators that `drive` runs side by side."""
