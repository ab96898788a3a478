"""From paths to plain records, however the files were compressed, encoded or laid out."""
