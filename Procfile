web: CPL_READ_ONLY=1 streamlit run app/main.py --server.port=$PORT --server.address=${CPL_ADDRESS:-0.0.0.0} --server.headless=true --server.maxUploadSize=0
