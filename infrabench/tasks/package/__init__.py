"""Task packages in the format of InfraBench and Harbor."""
