"""What each offline command draws and writes into its folder."""
