"""The folder and the notebooks that a student is handed."""
