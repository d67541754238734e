"""Read and write the files of a learning management system: downloads, rosters and exports."""
