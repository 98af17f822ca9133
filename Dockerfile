FROM python:3.14-slim
RUN useradd --create-home leaf
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . && install --directory --owner leaf /data
USER leaf
ENV LEAFDEMO_HOME=/data
RUN leafdemo fetch
VOLUME /data
EXPOSE 7860
CMD ["leafdemo", "serve", "--host", "0.0.0.0", "--port", "7860"]
