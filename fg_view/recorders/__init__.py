"""The pictures and videos that each offline command draws into its folder."""
