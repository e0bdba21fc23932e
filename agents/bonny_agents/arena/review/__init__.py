"""What replays show: each seat's chances, a seat's mistakes, and the players' win rates."""
