"""The web app. Streamlit runs main.py, so these files import each other by bare name."""
