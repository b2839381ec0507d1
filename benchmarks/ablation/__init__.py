"""What each rule of the default path is worth: the scores with that rule switched off."""
