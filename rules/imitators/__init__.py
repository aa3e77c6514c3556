"""The games that `ImitationModel` plays, one for each rule."""
