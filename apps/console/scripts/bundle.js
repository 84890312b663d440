import '@actect/viewer/bundle';
